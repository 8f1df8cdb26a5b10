import json
import socket
import subprocess
import sys

import pandas as pd
import pytest

import diatlas

EXPORTED = {
    "trajectory_patients": {"patient_id", "cluster", "confidence", "x", "y"},
    "trajectory_latent": {"patient_id", "z1", "z2"},
    "cohort": {"patient_id", "onset", "time_zero", "end_of_follow_up", "excluded"},
    "trajectory_panel": {"patient_id", "step", "hba1c", "hba1c_measured"},
    "outcomes": {"patient_id"},
}


def test_help_lists_the_commands_and_imports_nothing_heavy():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "diatlas", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    listed = [line.split()[0] for line in shown.stdout.partition("Commands:\n")[2].splitlines()]
    assert sorted(listed) == [name for name in diatlas.__all__ if name not in ("InputError", "Run", "load")]
    assert not {"numpy", "pydantic"} & {line.split()[-1] for line in shown.stderr.splitlines()}


def test_the_web_process_imports_no_training_library(home):
    script = (
        "import sys, diatlas.dashboard.shell; print(*{'tensorflow', 'numba', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_a_stored_fit_is_restored_without_the_libraries_that_made_it():
    heavy = "{'sklearn', 'scipy.stats', 'scipy.optimize'}"
    script = (
        f"import sys, diatlas.models.trajectories.placing.placing_again; print(*{heavy} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_export_writes_the_tables_of_the_contract(demo_home, command, tmp_path, monkeypatch):
    monkeypatch.setenv("DIATLAS_HOME", str(demo_home.path))
    assert command("export", "demo", "--out", tmp_path).status == 0
    tables = {name: pd.read_csv(tmp_path / f"{name}.csv") for name in EXPORTED}
    assert all(columns <= set(tables[name]) for name, columns in EXPORTED.items())
    summary, patients = (
        json.loads((tmp_path / "summary.json").read_text())["trajectories"],
        tables["trajectory_patients"],
    )
    assert (summary["status"], summary["patients"], summary["clusters"]) == (
        "done",
        len(patients),
        patients["cluster"].nunique(),
    )
    assert summary["verdict"] in ("distinct", "weak", "none")
    assert summary["synthetic"]
    assert (tmp_path / "SYNTHETIC.txt").exists()
    assert diatlas.export("demo").keys() == {path.stem for path in tmp_path.glob("*.csv")}
    assert "trajectories: done" in command("runs").out


def test_check_reports_every_problem_and_writes_the_cleaned_tables(command, tmp_path):
    rows = [
        "a,2015-01-01,hba1c,7.1,%",
        "a,2016-01-01,hba1c,53,mmol/mol",
        "a,never,hba1c,7,%",
        "b,2015-01-01,[red]\x1b[2J,1,",
    ]
    (tmp_path / "measurements.csv").write_text("\n".join(["patient_id,date,variable,value,unit", *rows]))
    ended = command("check", tmp_path / "measurements.csv", "--out", tmp_path / "clean")
    assert ended.status == 0
    for expected in (
        "2 of 4 rows kept",
        "Rows set aside",
        "never",
        "Rows converted",
        "[red]",
        "Distribution",
        "Attrition",
        "cannot be fitted",
    ):
        assert expected in ended.out
    assert "\x1b" not in ended.out
    assert pd.read_csv(tmp_path / "clean/measurements.csv")["value"].tolist() == pytest.approx(
        [7.1, 7.0], abs=0.01
    )


def test_check_names_the_levels_of_a_variable_that_is_no_number(tmp_path):
    (tmp_path / "visits.csv").write_text(
        "patient_id,date,smoking\na,2015-01-01,former\nb,2015-01-01,former\n"
    )
    bins = diatlas.check(tmp_path)["histograms"]
    assert dict(bins[["level", "values"]].to_numpy()) == {"never": 0, "former": 2, "current": 0}


def test_check_counts_the_patients_that_a_fit_takes(demo_data, demo_run):
    support = diatlas.check(demo_data)["support"].set_index("analysis")
    assert support.loc["trajectories", "patients"] == len(
        diatlas.export("demo", home=demo_run.path.parent)["trajectory_patients"]
    )


def test_set_wins_over_the_study_file_and_that_over_the_preset(toys, home, small_data, command, tmp_path):
    (tmp_path / "ids.txt").write_text("1\n")
    (tmp_path / "study.toml").write_text(
        "[first]\nk = 3\n[second]\nk = 3\n[cohort]\nid_file = 'ids.txt'", encoding="utf-8-sig"
    )
    options = ["--study", tmp_path / "study.toml", "--preset", "paper", "--set", "second.k=4"]
    assert command("fit", small_data, "--name", "Cohort (2020)", *options).status == 0
    settings = home.open("Cohort (2020)").manifest.settings
    assert (settings["first"], settings["second"]) == ({"k": 3, "seed": 1}, {"k": 4, "seed": 1})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("check nowhere", "no file or folder"),
        ("check empty", "holds no files"),
        ("check DATA --study nowhere.toml", "cannot be opened"),
        ("check DATA --out DATA/patients.csv", "cannot be written"),
        ("fit empty --name a", "holds no files"),
        ("fit DATA --name a --only trajectory", "Did you mean trajectories?"),
        ("fit DATA --name a --set trajectories.sead=1", "Did you mean seed?"),
        ("fit DATA --name a --set trajectories.k", "KEY=VALUE"),
        ("fit DATA --name a --set trajectories.k=3 --set trajectories.k.x=1", "not a section"),
        ("fit DATA --name a --preset papers", "Did you mean paper?"),
        ("fit DATA", "--name"),
        ("export a --out out", "no run named"),
        ("demo out --patients 0", "patient"),
        ("serve --port 70000", "Cannot serve"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(
    home, small_data, command, tmp_path, monkeypatch, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    ended = command(*(part.replace("DATA", str(small_data)) for part in arguments.split()))
    assert ended.status == 2
    assert cause in ended.err
    assert diatlas.runs().empty


def test_a_home_that_cannot_be_written_is_named(home, small_data, command):
    home.path.write_text("A file")
    ended = command("fit", small_data, "--name", "a")
    assert (ended.status, "DIATLAS_HOME" in ended.err) == (2, True)


def test_a_port_in_use_is_refused_at_once(home, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in command("serve", "--port", taken.getsockname()[1]).err


@pytest.mark.parametrize("arguments", ["demo OUT --patients 5", "check OUT --out OUT"])
def test_no_command_replaces_a_file_with_other_contents(command, tmp_path, arguments):
    (tmp_path / "patients.csv").write_text("patient_id,Gender\nmine,F\n")
    assert command(*(part.replace("OUT", str(tmp_path)) for part in arguments.split())).status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["patients.csv"]
    assert "Gender" in (tmp_path / "patients.csv").read_text()


def test_the_same_seed_gives_the_same_demo(tmp_path):
    diatlas.demo(tmp_path, patients=20, seed=1)
    tables = diatlas.demo(tmp_path, patients=20, seed=1)
    assert len(pd.read_csv(tmp_path / "patients.csv")) == len(tables["patients"]) == 20
    assert not tables["measurements"].equals(diatlas.demo(patients=20, seed=2)["measurements"])


def test_a_home_inside_the_data_folder_is_not_read_as_data(toys, tmp_path):
    diatlas.demo(tmp_path, patients=12)
    for name in "ab":
        (tmp_path / ".DS_Store").write_text(name)
        diatlas.fit(tmp_path, name, home=tmp_path / "precomputed")
    first, second = (
        json.loads((tmp_path / f"precomputed/{name}/manifest.json").read_text()) for name in "ab"
    )
    assert first["inputs"] == second["inputs"]
    assert (
        len({pd.read_parquet(path)["read"].sum() for path in tmp_path.glob("*/*/quality/tables.parquet")})
        == 1
    )


def test_the_manifest_states_what_a_fit_sampled(toys, command, tmp_path):
    (tmp_path / "patients.csv").write_text("patient_id,sex\na,female\nb,male\n")
    assert command("fit", tmp_path / "patients.csv", "--name", "sampled").status == 0
    assert command("export", "sampled", "--out", tmp_path / "out").status == 0
    outcomes = json.loads((tmp_path / "out" / "provenance.json").read_text())["outcomes"]
    assert {note for outcome in outcomes.values() for note in outcome["notes"]} == {"Counted in a sample."}
