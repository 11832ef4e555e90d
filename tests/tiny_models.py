"""Real architectures, built small from configs, so that tests need no download."""

import json
import shutil

import numpy as np
import sentencepiece
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from fullgrid.training_set import TrainingSet
from tests.support import FILLER, KEYWORD, keyword_posts

SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 48,
    "max_position_embeddings": 80,
}
ARCHITECTURES = {
    "bert": SIZES,
    "roberta": SIZES | {"type_vocab_size": 1},
    "xlm-roberta": SIZES | {"type_vocab_size": 1},
    "albert": SIZES | {"embedding_size": 16},
    "xlnet": {"d_model": 32, "n_layer": 2, "n_head": 2, "d_inner": 48},
    "distilbert": {"dim": 32, "n_layers": 3, "n_heads": 2, "hidden_dim": 48},
    "mpnet": SIZES,
}
PACKED = ["bert", "roberta", "xlm-roberta", "albert", "distilbert", "mpnet"]
TEMPLATES = {
    "xlnet": ("$A [SEP] [CLS]:2", "$A [SEP] $B:1 [SEP]:1 [CLS]:2"),
    **dict.fromkeys(["roberta", "xlm-roberta", "mpnet"], ("[CLS] $A [SEP]", "[CLS] $A [SEP] [SEP] $B [SEP]")),
}


def save_encoder(name, folder):
    tokens = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", KEYWORD, *FILLER, "unseen", "unheard"]
    backend = Tokenizer(models.WordLevel({token: i for i, token in enumerate(tokens)}, "[UNK]"))
    backend.normalizer, backend.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    single, pair = TEMPLATES.get(name, ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1"))
    backend.post_processor = processors.TemplateProcessing(single, pair, [("[CLS]", 0), ("[SEP]", 2)])
    extra = {"padding_side": "left"} if name == "xlnet" else {}
    if name in ("bert", "albert", "xlnet"):
        extra["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
    specials = {f"{kind}_token": f"[{kind.upper()}]" for kind in ("cls", "pad", "sep", "unk")}
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **specials, **extra)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        name, vocab_size=len(tokens), pad_token_id=1, initializer_range=0.1, **ARCHITECTURES[name]
    )
    model = transformers.AutoModel.from_config(config)
    with torch.no_grad():  # Biases start at zero, which would hide one that is left out.
        for parameter in model.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return str(folder)


def as_sentence_model(encoder, folder, pooling, *after):
    """A copy of an encoder with sentence-transformers' files. The modules `after` the pooling get empty folders."""
    shutil.copytree(encoder, folder)
    kinds = {"": "Transformer"} | {f"{n}_{kind}": kind for n, kind in enumerate(["Pooling", *after], 1)}
    modules = [{"path": path, "type": f"sentence_transformers.models.{kind}"} for path, kind in kinds.items()]
    for path in kinds:
        (folder / path).mkdir(exist_ok=True)
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    return str(folder)


def save_marian(folder, pairs, steps):
    """A Marian model that has learnt `pairs` of sentences by heart."""
    folder.mkdir()
    with (folder / "both.spm").open("wb") as file:
        sentences = iter([*pairs, *pairs.values()])
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=sentences, model_writer=file, model_type="word", use_all_vocab=True, minloglevel=2
        )
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "both.spm"))
    vocabulary = {piece: i for i, piece in enumerate([*map(pieces.id_to_piece, range(len(pieces))), "<pad>"])}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    tokenizer = transformers.MarianTokenizer(
        str(folder / "both.spm"), str(folder / "both.spm"), str(folder / "vocab.json")
    )
    sides = {
        f"{side}_{key}": n
        for side in ("encoder", "decoder")
        for key, n in {"layers": 1, "attention_heads": 2, "ffn_dim": 32}.items()
    }
    pad, end = vocabulary["<pad>"], vocabulary["</s>"]
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": end, "forced_eos_token_id": end}
    torch.manual_seed(0)
    config = transformers.MarianConfig(
        vocab_size=len(vocabulary), d_model=32, dropout=0.0, scale_embedding=True, **sides, **ids
    )
    model = transformers.MarianMTModel(config)
    batch = tokenizer(list(pairs), text_target=list(pairs.values()), padding=True, return_tensors="pt")
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(steps):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def easy_task(seed=0, n=256, **fields):
    posts = keyword_posts(n)
    targets = np.eye(2, dtype=np.float32)[(posts["label"] == "bad").astype(int)]
    return TrainingSet(posts["text"].tolist(), targets, np.arange(n), np.ones(2, np.float32), seed, **fields)
