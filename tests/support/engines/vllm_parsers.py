"""Run by vLLM's own Python: reads replies with its tool parsers, from JSON on stdin to a file."""

import json
import sys
from pathlib import Path


def main(tokenizer_folder, output):
    from transformers import AutoTokenizer
    from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
    from vllm.tool_parsers import ToolParserManager

    given = json.load(sys.stdin)
    tokenizer = AutoTokenizer.from_pretrained(tokenizer_folder)
    tokenizer.add_tokens(given["tokens"])
    request = ChatCompletionRequest(messages=[], tools=given["tools"])

    def calls(name, text):
        parser = ToolParserManager.get_tool_parser(name)(tokenizer, request.tools)
        found = parser.extract_tool_calls(text, request).tool_calls
        return [
            {"name": each.function.name, "arguments": each.function.arguments} for each in found
        ]

    Path(output).write_text(json.dumps([calls(*case) for case in given["cases"]]))


if __name__ == "__main__":
    main(*sys.argv[1:])
