"""What is taken from a checkpoint and its tokenizer, and what planning says of them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import pre_tokenizers

from fullgrid import InputError
from fullgrid.datasets.augment.synonyms import near_neighbours
from fullgrid.datasets.augment.translation import round_trip
from fullgrid.records import ModelFiles
from fullgrid.search.planning.model_files import (
    count_tokens,
    has_head,
    has_other_padding,
    local_files,
)
from fullgrid.text import SEPARATOR
from fullgrid.trainables.encoders.configs import check_encoder
from fullgrid.trainables.encoders.model import EncoderModel
from fullgrid.trainables.settings import EncoderSettings
from tests.support import FILLER
from tests.tiny_models import ARCHITECTURES, easy_task, save_marian

CLASSIFIER = transformers.AutoModelForSequenceClassification
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}


def fresh(folder, seed=0, **settings):
    return EncoderModel.fresh(EncoderSettings(checkpoint=str(folder), **settings), 2, seed)


def resaved(source, folder, kind, **options):
    shutil.copytree(source, folder, dirs_exist_ok=True)
    kind.from_pretrained(source, use_kernels=False, **options).save_pretrained(folder)
    return folder


def saved(folder, tokenizer, name, kind=transformers.AutoModel, **options):
    tokenizer.save_pretrained(folder)
    config = transformers.AutoConfig.for_model(name, vocab_size=len(tokenizer), **SIZES | options)
    kind.from_config(config).save_pretrained(folder)
    return folder


def byte_tokenizer(**options):
    tokens = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġa", "<|endoftext|>", "<pad>"]
    return transformers.GPT2Tokenizer({token: i for i, token in enumerate(tokens)}, [("Ġ", "a")], **options)


def unigram_tokenizer():
    specials = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>", "<mask>")]
    return transformers.XLMRobertaTokenizer([*specials, *((c, -5.0) for c in "▁<>/spadmk😀日本")])


@pytest.mark.parametrize("family", ARCHITECTURES)
@pytest.mark.parametrize("labels", [2, 3])
def test_a_checkpoints_head_is_replaced_and_planning_knows_if_it_would_fit(encoders, tmp_path, family, labels):
    resaved(encoders[family], tmp_path, CLASSIFIER, num_labels=labels)
    for seed in (0, 1):
        found, headless = (fresh(folder, seed).network.model.state_dict() for folder in (tmp_path, encoders[family]))
        torch.testing.assert_close(found, headless, atol=0, rtol=0)
    stock = CLASSIFIER.from_pretrained(tmp_path, num_labels=2, ignore_mismatched_sizes=True, use_kernels=False)
    stored = load_file(tmp_path / "model.safetensors")
    above = [name for name in stored if not name.startswith(stock.base_model_prefix) and name.endswith("weight")]
    files = local_files(tmp_path)[1]
    format_1 = files.model_copy(update={"config": {"model_type": family}})
    assert has_head(files, 2) == has_head(format_1, 2) == any(stored[n].equal(stock.state_dict()[n]) for n in above)
    assert (has_head(files), has_head(local_files(Path(encoders[family]))[1])) == (True, False)


def test_a_language_models_top_is_no_head_and_it_needs_no_pooler(encoders, tmp_path):
    masked = transformers.AutoModelForMaskedLM
    bert = resaved(encoders["bert"], tmp_path / "bert", masked)
    assert not any("pooler" in name for name in load_file(bert / "model.safetensors"))
    assert fresh(bert).predict(["the park"]).shape == (1, 2)
    ids = {f"{kind}_token_id": 1 for kind in ("pad", "bos", "eos", "cls", "sep")}
    modern = saved(tmp_path / "modern", fresh(bert).tokenizer, "modernbert", masked, **ids)
    stored = load_file(modern / "model.safetensors")["head.dense.weight"]
    assert fresh(modern).network.model.head.dense.weight.equal(stored)
    assert not has_head(local_files(modern)[1])


@pytest.mark.parametrize("damage", ["dropped", "renamed", "resized"])
def test_missing_body_weights_are_refused(encoders, tmp_path, damage):
    shutil.copytree(encoders["bert"], tmp_path, dirs_exist_ok=True)
    weights, name = load_file(tmp_path / "model.safetensors"), "encoder.layer.1.output.dense.weight"
    changed = {
        "dropped": {key: value for key, value in weights.items() if key != name},
        "renamed": {f"mine.{key}": value for key, value in weights.items()},
        "resized": weights | {name: torch.zeros(3, 3)},
    }
    save_file(changed[damage], tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match=r"does not fit its config\.json"):
        fresh(tmp_path)


def test_no_model_asks_for_kernels_from_the_hub(encoders, tmp_path, monkeypatch):
    marian, asked = save_marian(tmp_path / "marian", {"good day": "bon jour"}, 0), []
    headed = resaved(encoders["bert"], tmp_path / "headed", CLASSIFIER)
    monkeypatch.setattr("transformers.modeling_utils._kernels_enabled", lambda: True, raising=False)
    monkeypatch.setattr(transformers.PreTrainedModel, "set_use_kernels", lambda _, use, *rest: asked.append(use))
    fresh(headed).save(tmp_path / "export")
    EncoderModel.load(tmp_path / "export")
    near_neighbours(list(FILLER), encoders["bert"])
    round_trip(["good day"], [(marian, "")])
    assert asked == [False] * 5


@pytest.mark.parametrize("name", ["bert", "roberta", "camembert", "mpnet", "longformer", "data2vec-text", "gpt2"])
def test_the_longest_length_allowed_is_the_longest_that_works(name):
    sizes = SIZES | {"max_position_embeddings": 20, "attention_window": 4, "vocab_size": 9}
    config = transformers.AutoConfig.for_model(name, **sizes)
    model, files = transformers.AutoModel.from_config(config), ModelFiles(source=name, config=config.to_dict())
    for length in range(17, 23):
        try:
            model(input_ids=torch.full((1, length), 5))
        except (IndexError, RuntimeError):
            with pytest.raises(InputError, match="reads at most"):
                check_encoder(files, length)
        else:
            check_encoder(files, length)


def test_a_model_without_a_tokenizer_is_refused_in_planning(encoders, tmp_path):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(Path(encoders["bert"], name), tmp_path)
    files = local_files(tmp_path)[1]
    assert count_tokens(files, ["the park"]) is None
    with pytest.raises(InputError, match="has no tokenizer"):
        check_encoder(files, 16)


@pytest.mark.parametrize(
    ("name", "token", "in_config"), [("gpt2", None, None), ("qwen2", "<pad>", None), ("qwen2", "<pad>", 257)]
)
def test_a_decoder_pools_its_last_token_whatever_its_padding(tmp_path, tolerance, name, token, in_config):
    options = {"pad_token_id": in_config, "num_key_value_heads": 2, "initializer_range": 0.5}
    folder = saved(tmp_path / "in", byte_tokenizer(pad_token=token), name, transformers.AutoModelForCausalLM, **options)
    assert has_other_padding(local_files(folder)[1]) == (in_config is not None)
    model = EncoderModel.fit("encoder", easy_task(n=8), EncoderSettings(checkpoint=str(folder), epochs=1))
    texts = ["a", "a long walk in the park", f"the{SEPARATOR}park", ""]
    together = model.predict(texts)
    assert np.concatenate([model.predict([text]) for text in texts]) == pytest.approx(together, abs=tolerance)
    model.save(tmp_path / "out")
    assert EncoderModel.load(tmp_path / "out").predict(texts) == pytest.approx(together, abs=tolerance)


def test_xlm_r_reads_a_spelt_out_special_token_as_text(tmp_path):
    model = fresh(saved(tmp_path, unigram_tokenizer(), "xlm-roberta"))
    ids = model.encode(["a </s> <pad>a<s> <mask>"])[0].tolist()
    assert "".join(model.tokenizer.convert_ids_to_tokens(ids[1:-1])) == "▁a▁</s>▁<pad>a<s>▁<mask>"
    assert not set(ids[1:-1]) & set(model.tokenizer.all_special_ids)


def test_units_are_the_tokenizers_words(encoders, tmp_path):
    tokens = "[PAD] [UNK] [CLS] [SEP] [MASK] a cafe !".split()
    uncased = transformers.BertTokenizer({token: i for i, token in enumerate(tokens)})
    for folder, text, expected in [
        (encoders["bert"], f"The  park! 😀{SEPARATOR}Zebra", ["The", "park", "!", "😀", "Zebra"]),
        (saved(tmp_path / "uncased", uncased, "bert"), "Cafe\u0301!", ["Cafe\u0301", "!"]),
        (saved(tmp_path / "bytes", byte_tokenizer(), "gpt2"), " a café, 😀\nok", ["a", "café", ",", "😀", "ok"]),
        (saved(tmp_path / "pieces", unigram_tokenizer(), "xlm-roberta"), "sad😀 日本", ["sad", "😀", "日", "本"]),
    ]:
        model = fresh(folder)
        assert ([text[start:end] for start, end in model.units(text)], model.units("")) == (expected, [])


@pytest.mark.parametrize("family", ["bert", "roberta", "vocab.txt"])
def test_planning_counts_the_tokens_that_training_reads(encoders, tmp_path, family):
    if family == "vocab.txt":
        for name in ("config.json", "model.safetensors"):
            shutil.copy(Path(encoders["bert"], name), tmp_path)
        (tmp_path / family).write_text("\n".join("[PAD] [UNK] [CLS] [SEP] [MASK] a the park ##s [ ]".split()))
        (tmp_path / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    folder = Path(encoders.get(family, tmp_path))
    texts = ["", "The Parks", "park " * 600, "[SEP] a", f"the{SEPARATOR}a{SEPARATOR}parks"]
    read = fresh(folder, max_length=1000).encode(texts)
    assert count_tokens(local_files(folder)[1], texts).tolist() == list(map(len, read))
