"""Files to download. The name of one that is made of synthetic patients says so."""

from flask import Response

from diatlas.store.home import StoredRun


def file_stem(subject: str, run: StoredRun | None) -> str:
    return f"diatlas-{subject}" + "-synthetic" * bool(run and run.manifest.synthetic)


def attachment(text: str, subject: str, run: StoredRun | None, kind: str = "csv") -> Response:
    """`kind` is the file's ending, and its type of text."""
    response = Response(text, mimetype=f"text/{kind}")
    response.headers.set("Content-Disposition", "attachment", filename=f"{file_stem(subject, run)}.{kind}")
    return response
