# The Gab Hate Corpus's three labels at once: human degradation, calls for violence, and vulgar language. Then:
#   fullgrid export results --to model
#   fullgrid predict model examples/data/ghc/ghc_test.tsv --top 10 --class cv
data:
  path: data/ghc/ghc_train.tsv
  test: data/ghc/ghc_test.tsv
  labels: [hd, cv, vo]
  credit: Gab Hate Corpus, by Kennedy et al. and their annotators (CC BY 4.0)
grid:
  model:
    - linear
    - cnn
    - {name: google/bert_uncased_L-2_H-128_A-2, learning_rate: 3e-4, label: bert-tiny}
  balancing: [weights]
seeds: 3
threshold: fitted
