"""Small random networks of any architecture, and the plainest way to score sequences with them."""

import random

from runners.local.transformers.worker.prefix_tree import ScoredSequence

VOCABULARY = 64
# Every architecture is given a sliding window, also those that must ignore it.
SHAPE = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 128,
    "sliding_window": 5,
    "use_sliding_window": True,
    "initializer_range": 0.3,
    **dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), 0),
}
MIXED_LAYERS = {"layer_types": ["sliding_attention", "full_attention"]}
# These apply only where the architecture has them.
PARTS = {
    **dict.fromkeys(("num_experts", "num_local_experts", "n_routed_experts"), 4),
    **dict.fromkeys(("moe_intermediate_size", "shared_expert_intermediate_size", "ffn_dim"), 16),
    **dict.fromkeys(("qk_rope_head_dim", "qk_nope_head_dim", "v_head_dim"), 8),
    **dict.fromkeys(("kv_lora_rank", "q_lora_rank"), 8),
    **dict.fromkeys(("n_group", "topk_group", "first_k_dense_replace"), 1),
    "num_experts_per_tok": 2,
    "init_std": 0.3,
    "word_embed_proj_dim": 32,
}
OWN_SHAPES = {"deepseek_v3": {"num_key_value_heads": 4}}
VISION = {
    "hidden_size": 8,
    "intermediate_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
}


def random_network(architecture, **shape):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    usual = AutoConfig.for_model(architecture)
    text = usual.get_text_config()
    parts = {key: value for key, value in (PARTS | MIXED_LAYERS).items() if key in vars(text)}
    shape = SHAPE | parts | OWN_SHAPES.get(architecture, {}) | shape
    if text is not usual:
        shape = {"text_config": shape, "vision_config": VISION}
    torch.set_num_threads(1)  # other tests run beside these
    torch.manual_seed(0)
    config = AutoConfig.for_model(architecture, **shape)
    return AutoModelForCausalLM.from_config(config, dtype=torch.float32).eval()


def few_shot_sequences(seed):
    """Questions after the same examples. Some options are equal, or begin like others."""
    dice, examples, sequences = random.Random(seed), list(range(30, 50)), []
    for number in range(3):
        prompt = [
            *examples,
            1 + 3 * seed + number,
            *dice.choices(range(1, VOCABULARY), k=2 + number),
        ]
        long = dice.choices(range(1, VOCABULARY), k=6)
        for option in (long, long[:2], [*long[:3], 0, 9], [7], [8], [8]):
            sequences.append(ScoredSequence(prompt + option, len(prompt)))
    return sequences


def naive_scores(network, sequences):
    """Each sequence goes through the network alone, with no mask or cache."""
    import torch

    scores = []
    for tokens, start in sequences:
        with torch.inference_mode():
            read = torch.tensor([tokens[:-1]], device=network.device)
            logprobs = network(read, use_cache=False).logits[0].float().log_softmax(-1)
        scores.append(float(logprobs[range(start - 1, len(tokens) - 1), tokens[start:]].sum()))
    return scores
