# Do the two remedies stop a frozen encoder from flagging harmless posts that name a group? See docs/decisions.md.
data:
  path: data/ghc/ghc_train.tsv
  test: data/ghc/ghc_test.tsv
  label: {any_of: [hd, cv]}
  credit: Gab Hate Corpus, by Kennedy et al. and their annotators (CC BY 4.0)
tests:
  hatecheck:
    path: data/hatecheck/test_suite_cases.csv
    text: test_case
    label: label_gold
    map: {non-hateful: 0, hateful: 1}
    credit: HateCheck, by Röttger et al. 2021 and their annotators (CC BY 4.0)
terms: terms.txt
grid:
  model: [{name: linear, features: sentence-transformers/all-MiniLM-L6-v2, label: minilm}]
  augmentation: [none, swap_terms]
  term_penalty: [0, 0.001, 0.003, 0.01, 0.1]
threshold: fitted
