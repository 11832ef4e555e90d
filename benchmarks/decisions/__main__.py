"""Do fitted thresholds hold on test, does `errors` match cleanlab, and are the views quick on 2,400 runs?"""

from benchmarks.decisions import false_verdicts, label_errors, thresholds, views


def main() -> None:
    for part in (thresholds, false_verdicts, label_errors, views):
        part.main()


if __name__ == "__main__":
    main()
