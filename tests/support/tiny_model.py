"""Models that llama.cpp really loads: SmolLM2, converted to GGUF, and a tiny one with random weights."""

import json
import os
import struct
from pathlib import Path

import gguf
import huggingface_hub
import numpy as np

from tests.support.needs import unavailable

REPO = "HuggingFaceTB/SmolLM2-360M-Instruct"
# Raise the number when the conversion or the template changes, so that no cached file is used.
_CONVERTED_NAME = "SmolLM2-360M-Instruct-Q8_0-v2.gguf"

# SmolLM2's own template has no place for tools. llama.cpp learns the form of a call from this one,
# and the model from the made-up exchange in it: without that it only talks about calling.
TEMPLATE = r"""
{%- set has_system = messages[0].role == 'system' -%}
{{- '<|im_start|>system\n' + (messages[0].content if has_system else 'Be helpful.') -}}
{%- if tools -%}
  {{- '\nYou have access to the following tools:\n' -}}
  {%- for tool in tools -%}
    {{- tool.function.name + ': ' + tool.function.description[:80] + '\n' -}}
  {%- endfor -%}
  {{- '<|im_end|>\n<|im_start|>user\nPlease cancel booking K5.<|im_end|>\n<|im_start|>assistant\n' -}}
  {{- '<tool_call>{"name": "cancel_booking", "arguments": {"booking_id": "K5"}}</tool_call>' -}}
{%- endif -%}
{{- '<|im_end|>\n' -}}
{%- for message in (messages[1:] if has_system else messages) -%}
  {{- '<|im_start|>' + ('assistant' if message.role == 'assistant' else 'user') + '\n' -}}
  {{- message.content or '' -}}
  {%- for call in message.tool_calls or [] -%}
    {{- '<tool_call>{"name": "' + call.function.name + '", "arguments": ' -}}
    {{- (call.function.arguments | tojson) + '}</tool_call>' -}}
  {%- endfor -%}
  {{- '<|im_end|>\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}{{- '<|im_start|>assistant\n' -}}{%- endif -%}
""".strip()


def smollm2():
    """The path of the real model, which is downloaded and converted on first use."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sayso-tests"
    path = cache / _CONVERTED_NAME
    if path.exists():
        return path
    try:
        config, tokenizer, weights = (
            Path(huggingface_hub.hf_hub_download(REPO, name))
            for name in ("config.json", "tokenizer.json", "model.safetensors")
        )
    except Exception as error:
        unavailable(f"needs {REPO} from Hugging Face: {error}")
    cache.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(f".{os.getpid()}.part")
    vocabulary = json.loads(tokenizer.read_bytes())
    tokens = sorted(vocabulary["model"]["vocab"], key=vocabulary["model"]["vocab"].get)
    special = {token["content"] for token in vocabulary["added_tokens"]}
    _write(
        unfinished,
        json.loads(config.read_bytes()),
        (tokens, special, vocabulary["model"]["merges"]),
        _read_bfloat16(weights),
    )
    return unfinished.replace(path)


def write_babbler(path, *, context=4096, template=TEMPLATE):
    """A model of 70 kB that loads at once and writes random letters until it is stopped."""
    width = 64
    config = {
        "hidden_size": width,
        "intermediate_size": width,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "max_position_embeddings": context,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000,
    }
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    # Byte-level BPE spells the 68 bytes that do not print as the characters from U+0100 on.
    codes = [*range(33, 127), *range(161, 173), *range(174, 256 + 68)]
    tokens = [*special, *map(chr, codes), "ab"]
    random = np.random.default_rng(0)

    def noise(rows):
        return random.normal(0, 0.02, (rows, width)).astype(np.float32)

    # Only single letters score, so that it writes valid text with one character for each token.
    embeddings = noise(len(tokens))
    embeddings[:, 0] = 1
    head = noise(len(tokens))
    head[:, 0] = [2 if len(token) == 1 and token.isascii() and token.isalpha() else -2 for token in tokens]
    weights = {"model.embed_tokens.weight": embeddings, "lm_head.weight": head}
    for name in ("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"):
        weights[f"model.{name}.weight"] = np.ones(width, np.float32)
    for name in [*(f"self_attn.{one}" for one in "qkvo"), "mlp.gate", "mlp.up", "mlp.down"]:
        weights[f"model.layers.0.{name}_proj.weight"] = noise(width)
    _write(path, config, (tokens, special, ["a b"]), weights.items(), template)
    return path


def _read_bfloat16(path):
    with path.open("rb") as file:
        [header_size] = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(header_size))
    header.pop("__metadata__", None)
    data = np.memmap(path, np.uint8, "r", offset=8 + header_size)
    for name, entry in header.items():
        assert entry["dtype"] == "BF16"
        halves = data[slice(*entry["data_offsets"])].view("<u2")
        # A bfloat16 is the upper half of a float32.
        yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def _write(path, config, vocabulary, weights, template=TEMPLATE):
    writer = gguf.GGUFWriter(path, "llama")
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(head_size)
    _add_vocabulary(writer, *vocabulary)
    writer.add_chat_template(template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in weights:
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            tensor = _pair_rotary_rows(tensor, head_size)
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(tensor, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_vocabulary(writer, tokens, special, merges):
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if token in special else kinds.NORMAL for token in tokens])
    writer.add_token_merges(merges)
    writer.add_bos_token_id(tokens.index("<|im_start|>"))
    writer.add_eos_token_id(tokens.index("<|im_end|>"))
    writer.add_add_bos_token(False)


def _pair_rotary_rows(tensor, head_size):
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    within_head = np.arange(head_size).reshape(2, -1).T.ravel()
    return tensor.reshape(-1, head_size, tensor.shape[1])[:, within_head].reshape(tensor.shape)
