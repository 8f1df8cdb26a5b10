"""From a summary to a Plotly figure, as a plain dict."""
