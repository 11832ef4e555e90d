# The whole grid of Molsby's 2020 thesis on the Gab Hate Corpus: 240 cells × 10 seeds. It needs GPUs.
data:
  preset: ghc  # To use a copy that you already have, add `path:` beside this.
split: {folds: 10, test: 0.1, seed: 0}
grid:
  dataset: [majority, consensus, consensus_extended]
  model:
    - lstm
    - google-bert/bert-base-cased
    - FacebookAI/roberta-base
    - xlnet/xlnet-base-cased
    - albert/albert-base-v2
  augmentation:
    - none
    - {name: tfidf, minority_copies: 9, label: tfidf}
    - backtranslation
    - {name: tfidf+backtranslation, minority_copies: 9, label: tfidf+backtranslation}
  balancing: [none, weights, oversample, weights+oversample]
training: {batch_size: 32, max_length: 64}
seeds: 10
metric: macro_f1
