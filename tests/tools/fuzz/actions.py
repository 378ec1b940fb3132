"""Agents' replies, as each environment reads them."""

from contextlib import suppress

from evalsite.benchmarks.agents import puzzles as puzzles_reading
from evalsite.benchmarks.agents.cards import texts as cards_replies
from evalsite.benchmarks.agents.cards.engine import KINDS, Aquawar
from evalsite.benchmarks.agents.knowledge_graph import texts as knowledge_graph_replies
from evalsite.benchmarks.agents.operating_system import actions as operating_system_actions
from evalsite.benchmarks.agents.shop import pages as shop_pages
from evalsite.benchmarks.agents.web import environment as web_rounds
from evalsite.benchmarks.builtin import agentbench_db as database_replies
from evalsite.benchmarks.builtin import agentbench_household as household_commands
from tests.tools.fuzz.targets import Target

_ENTITIES = ["Lima, Peru", "Mill (film)"]
_COMMANDS = ["go to desk 1", "take pen 2 from desk 1", "look"]


def operating_system(reply):
    action = operating_system_actions.read_action(reply)
    assert (action.content is not None) == (action.verb in ("bash", "answer"))
    assert action.verb != "answer" or action.content in reply
    assert operating_system_actions.read_action(f"{reply}\nAct: answer(a_*)").content == "a_*"


def database(reply):
    move = database_replies.read_reply(reply)
    if isinstance(move, str):
        assert move in reply
        assert not (database_replies.is_right(move, ["7"]) and database_replies.is_right(move, []))
    elif move:
        assert "\n" not in move.statement


def knowledge_graph(reply):
    move = knowledge_graph_replies.read_reply(knowledge_graph_replies.spoken_part(reply), _ENTITIES)
    if isinstance(move, str):
        assert move[0] == "#" and move[1:].isdecimal()
    elif move:
        assert move.tool and all("," not in each or each in _ENTITIES for each in move.arguments)


def cards(reply):
    """A move that is read is one that the game allows."""
    fields, game = cards_replies.first_object(reply), Aquawar(list(KINDS), list(KINDS))
    if fields is None:
        return
    game.enemy.fish[0].is_alive = game.mover.fish[1].is_alive = False
    with suppress(cards_replies.BadMove):
        guess = cards_replies.read_guess(game, fields)
        assert guess.kind in KINDS and guess.position in (1, 2, 3)
    with suppress(cards_replies.BadMove):
        fish, move, target = cards_replies.read_action(game, fields)
        allowed = {"normal": {1, 2, 3}, "Area": {None}, "Infight": {0, 2, 3} - {fish}}
        assert fish != 1 and target in allowed[move]


def household(reply):
    if command := household_commands.read_command(reply):
        assert "\n" not in command
        assert household_commands.nearest(command, _COMMANDS) in (command, *_COMMANDS)
        assert 0 <= household_commands.bleu(_COMMANDS[1], command) <= 1


def shop(reply):
    if action := shop_pages.read_action(reply):
        assert action.verb in ("search", "click") and action.argument


def web(reply):
    if pick := web_rounds.read_pick(reply):
        assert 0 <= pick.position <= web_rounds.PER_ROUND
        assert 0 <= web_rounds.action_f1(pick.action, "TYPE red pen") <= 1


def puzzle_player(reply):
    """A host that echoes the question does not seem to answer it."""
    if question := puzzles_reading.read_question(reply):
        assert len(question) <= puzzles_reading.LONGEST_LINE
        assert puzzles_reading.read_answer(question) is None
        puzzles_reading.leaves_the_game(question)
        puzzles_reading.restates(question, ["He was on a boat."])


TARGETS = [
    Target(operating_system, [
        "Think: look.\nAct: bash\n```bash\nls\n```", "**Act:** answer(a (b))", "Act: finish",
    ]),
    Target(database, [
        "Action: Operation\n```sql\nSELECT 1\nFROM t;\n```",
        "Action: Answer\nFinal Answer: [\"7\", 7.0]", "> Final answer：('a', 0x7)",
    ]),
    Target(knowledge_graph, [
        "Action 1: get\\_neighbors('Lima, Peru', variable #0)\nObservation: x", "Final Answer: #12",
    ]),
    Target(cards, [
        '{"pick_fish": "eel", "action": "normal", "target_position": 1}',
        "So {'pick_fish': 'sunfish', 'action': 'active', 'target_position': '0'}",
        '{"guess_type": "spray", "target_position": "2", "why": [{}]}',
    ]),
    Target(household, ["THOUGHT: a pen.\nACTION: take pen from desk 1.", "action: 'look'"]),
    Target(shop, ["Thought: ok\nAction:\nclick[size [xl]]", "Action: search[red pen"]),
    Target(web, ["Answer: (B)\nAction: TYPE\nValue: red pen", "answer: c."]),
    Target(puzzle_player, ["Yes. Was he on a boat?\nMore", "谢谢，再来一局", "No, thanks"]),
]  # fmt: skip

WORDS = [
    "Act: ", "Action: ", "ACTION:", "answer", "Act: answer", "bash", "finish", "Operation",
    "Final Answer: ", "```bash\n", "```sql\n", "\n```", "~~~", "Observation:", "variable ", "#1",
    "f(", "Mill (film)", "click[", "search[", '{"', '":', '"active"', '"flame"', "true", "1e999",
    "\\ud800", "[[", "Answer: ", "Value: ", "select", "yes, ", "no", "Host:", "是", "不", "无关",
    "。", "：", "﹕", "（", "）", "**", "`", "\u200b", "\u0301", "ſ", "İ", "ı", "K", "\u0663",
    "\u2028", "\r",
]  # fmt: skip
