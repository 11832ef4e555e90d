# Trains on the Gab Hate Corpus, and scores every run on two other corpora too. Then:
#   fullgrid table results --on stormfront
#   fullgrid table results --on hatecheck
data:
  path: data/ghc/ghc_train.tsv
  test: data/ghc/ghc_test.tsv
  label: {any_of: [hd, cv]}
  credit: Gab Hate Corpus, by Kennedy et al. and their annotators (CC BY 4.0)
tests:
  stormfront:
    path: data/stormfront/stormfront.csv
    map: {noHate: 0, hate: 1, relation: null, idk/skip: null}
    credit: Stormfront, by de Gibert et al. 2018 and their annotators (CC BY-SA 3.0 ES)
  hatecheck:
    path: data/hatecheck/test_suite_cases.csv
    text: test_case
    label: label_gold
    map: {non-hateful: 0, hateful: 1}
    credit: HateCheck, by Röttger et al. 2021 and their annotators (CC BY 4.0)
grid:
  model: [linear, cnn]
  balancing: [none, weights]
seeds: 3
