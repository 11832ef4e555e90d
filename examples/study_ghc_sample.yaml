# Dataset variants, augmentation and balancing on a sample of Gab posts: 144 cells × 5 seeds. See docs/results.md.
data: {preset: ghc, path: data/ghc/annotations_sample.tsv}
split: {validation: 0.2, test: 0.2, seed: 0}
grid:
  dataset: [majority, consensus, consensus_extended]
  model:
    - lstm
    - cnn
    - {name: google/bert_uncased_L-2_H-128_A-2, learning_rate: 3e-4, label: bert-tiny}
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
