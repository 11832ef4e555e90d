# The thesis's grid on a sample of Gab posts: 240 cells × 5 folds. See docs/results.md.
data: {preset: ghc, path: data/ghc/annotations_sample.tsv}
split: {folds: 5, test: 0.2}
grid:
  dataset: [majority, consensus, consensus_extended, soft, dawid_skene]
  model:
    - linear
    - cnn
    - {name: linear, features: sentence-transformers/all-MiniLM-L6-v2, label: minilm}
  augmentation:
    - none
    - {name: tfidf, minority_copies: 9, label: tfidf}
    - &through_french
      name: backtranslation
      label: backtranslation
      forward: google-t5/t5-small
      forward_prefix: "translate English to French: "
      backward: google/flan-t5-small
      backward_prefix: "translate French to English: "
    - {<<: *through_french, name: tfidf+backtranslation, minority_copies: 9, label: both}
  balancing: [none, weights, oversample, weights+oversample]
seeds: 5
