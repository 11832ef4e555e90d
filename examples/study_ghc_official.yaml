# The Gab Hate Corpus's official split with default settings and no balancing. See docs/results.md.
data:
  path: data/ghc/ghc_train.tsv
  test: data/ghc/ghc_test.tsv
  label: {any_of: [hd, cv]}
  credit: Gab Hate Corpus, by Kennedy et al. and their annotators (CC BY 4.0), https://osf.io/edua3
split: {validation: 0.1}
grid:
  model: [linear, lstm]
seeds: 3
