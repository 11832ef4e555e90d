import pytest

from fullgrid import InputError, Sweep


def load(tmp_path, text):
    (tmp_path / "sweep.yaml").write_text(text)
    return Sweep.load(tmp_path / "sweep.yaml")


def test_yaml_means_what_people_mean(tmp_path):
    sweep = load(
        tmp_path,
        "\ufeffdata: {path: a.csv, text: 7, map: {no: yes, x: null}}\r\ngrid: {model: cnn, learning_rate: [5e-5]}",
    )
    assert sweep.grid.settings == {"learning_rate": [0.00005]}
    assert (sweep.data.map, sweep.data.text) == ({"no": "yes", "x": None}, "7")
    assert sweep.locate(sweep.data.path) == tmp_path / "a.csv"


def test_a_level_shows_as_its_label_or_with_its_options():
    levels = ["a", {"name": "a", "lr": 1e-5, "epochs": 2}, {"name": "a", "lr": 1, "label": "big"}]
    sweep = Sweep(data={"path": "x"}, grid={"model": levels})
    assert [level.shown for level in sweep.grid.model] == ["a", "a(epochs=2,lr=1e-05)", "big"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds: 2\nseeds: 3", 'line 4: the key "seeds" is repeated'),
        ("sedes: 2", "unknown key 'sedes' .*did you mean 'seeds'"),
        ("seeds: 0", "seeds: .*greater than or equal to 1, not '0'"),
        ("split: {test: 0.5, validation: 0.5}", "split: validation and test together"),
        ("seeds: 300000", "limits are 20,000 cells and 200,000 runs"),
        ("training: {epochs: {a: 1}}", "training.epochs: should be a number"),
        ("tune: {space: {epochs: {low: 3, high: 1}}}", "tune.space.epochs: `low` must be below"),
        ("metric: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("\tseeds: 2", "not valid YAML"),
    ],
)
def test_mistakes_name_their_field(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, f"data: {{path: a.csv}}\ngrid: {{model: [cnn]}}\n{text}")


def test_a_huge_grid_is_refused_without_being_built():
    with pytest.raises(InputError, match="1,000,000,000 cells"):
        Sweep(data={"path": "x"}, grid={"model": "a"} | {key: list(range(1000)) for key in "xyz"})


def test_dates_and_codes_stay_as_typed(tmp_path):
    text = (
        "data: {path: a.csv, credit: 2024-02-30, text: 2024-01-01, map: {1.1: a, 1.10: b, 001: 02}}\ngrid: {model: a}"
    )
    data = load(tmp_path, text).data
    assert (data.credit, data.map) == ("2024-02-30", {"1.1": "a", "1.10": "b", "001": "02"})
    assert "2024-01-01" in data.text
