"""The server's cost of a click, on a run in DIATLAS_HOME: `python -m benchmarks.clicks RUN`.

Each request is whole, from the guard to the JSON, and has a filter that no earlier one had.
"""

import statistics
import sys
import time

from pydantic import SecretStr

from dashboard.shell import create_app
from diatlas.settings import read_settings

PAGES = ("clusters?", "trajectories?", "trajectories?time=duration&statistic=median&", "latent?")


def main(run: str) -> None:
    app = create_app(read_settings().model_copy(update={"token": SecretStr("benchmark"), "url_prefix": "/"}))
    client = app.server.test_client()
    client.get("/?token=benchmark")
    output = next(key for key in app.callback_map if "content.children" in key)
    outputs = [
        dict(zip(("id", "property"), part.split("."), strict=True)) for part in output.strip(".").split("...")
    ]

    def click(address: str) -> tuple[float, int]:
        inputs = [
            {"id": "address", "property": "data", "value": {"address": address}},
            {"id": "again", "property": "n_intervals"},
        ]
        start = time.process_time()
        response = client.post(
            "/_dash-update-component", json={"output": output, "outputs": outputs, "inputs": inputs}
        )
        spent = time.process_time() - start
        assert b'"sheet"' in response.data, "the page was not drawn"
        return 1000 * spent, len(response.data)

    print(f"First request, which loads the run: {click(f'/clusters?run={run}')[0]:.0f} ms of CPU")
    print(f"{'page':48}{'new, ms':>10}{'again, ms':>11}{'kB':>7}")
    for page in PAGES:
        addresses = [f"/{page}run={run}&age={age}.." for age in range(40, 55)]
        new, again = ([click(address) for address in addresses] for _ in range(2))
        times = [statistics.median(spent for spent, _ in clicks) for clicks in (new, again)]
        print(f"{page.rstrip('?&'):48}{times[0]:10.0f}{times[1]:11.0f}{new[0][1] / 1000:7.0f}")


if __name__ == "__main__":
    main(sys.argv[1])
