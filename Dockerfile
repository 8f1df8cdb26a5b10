ARG BASE=python:3.11-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/diatlas
WORKDIR /source
COPY requirements.txt .
RUN /opt/diatlas/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/diatlas/bin/pip install --no-cache-dir --no-deps .

FROM ${BASE}
RUN useradd --create-home --uid 10001 diatlas && install -d -o diatlas -g diatlas -m 700 /data
COPY --from=build /opt/diatlas /opt/diatlas
ENV PATH=/opt/diatlas/bin:$PATH DIATLAS_HOME=/data
USER diatlas
WORKDIR /data
VOLUME /data
EXPOSE 8050
HEALTHCHECK --start-period=30s \
    CMD ["python3", "-P", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8050); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
CMD ["diatlas", "serve", "--host", "0.0.0.0"]
