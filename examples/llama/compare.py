"""Compares the program with transformers, on checkpoints that transformers saves.

usage: python3 compare.py PROGRAM
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM

VOCABULARY = 2003
PROMPT_TOKENS = 300
LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500_000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}
MODELS: dict[str, dict[str, object]] = {
    "tied": {
        "hidden_size": 576,
        "num_attention_heads": 9,
        "num_key_value_heads": 3,
        "tie_word_embeddings": True,
    },
    "llama3-rope": {
        "hidden_size": 512,
        "num_attention_heads": 8,
        "num_key_value_heads": 2,
        "head_dim": 128,
        "rope_parameters": LLAMA_3_ROPE,
    },
}


def compare(program: str, name: str, folder: Path) -> bool:
    """Whether the program is as close to float32's logits as transformers is in bfloat16."""
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        num_hidden_layers=4,
        intermediate_size=1536,
        initializer_range=0.05,
        **MODELS[name],
    )
    LlamaForCausalLM(config).to(torch.bfloat16).save_pretrained(folder, max_shard_size="20MB")
    tokenizer = Tokenizer(
        models.WordLevel({f"w{token}": token for token in range(VOCABULARY)}, unk_token="w0")
    )
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))

    prompt = torch.randint(VOCABULARY, (1, PROMPT_TOKENS))
    text = " ".join(f"w{token}" for token in prompt[0].tolist())
    file = folder / "logits.json"
    command = [program, text, "--model", str(folder), "--tokens", "1", "--logits", str(file)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    with torch.no_grad():
        exact, rounded = (
            LlamaForCausalLM.from_pretrained(folder, dtype=dtype)(prompt).logits[0, -1].float()
            for dtype in (torch.float32, torch.bfloat16)
        )
    ours = float((torch.tensor(json.loads(file.read_text())) - exact).abs().max())
    theirs = float((rounded - exact).abs().max())
    print(
        f"{name}: logits up to {exact.abs().max():.2f} are off by {ours:.4f}, and in bfloat16 by {theirs:.4f}"
    )
    return ours <= theirs


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    torch.manual_seed(0)
    for name in MODELS:
        with tempfile.TemporaryDirectory() as folder:
            if not compare(sys.argv[1], name, Path(folder)):
                sys.exit(f"{name}: the error is larger than bfloat16's")


if __name__ == "__main__":
    main()
