# Untested: no container engine has built or run this file. See docs/server.md.
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml hatch_build.py requirements.lock README.md LICENSE ./
COPY src src
RUN python -m venv /opt/quoth \
    && /opt/quoth/bin/pip install --no-cache-dir --constraint requirements.lock ".[anthropic,openai,postgres,web]"

FROM python:3.11-slim
# git keeps the vault's history.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home quoth \
    && install --directory --owner quoth --group quoth --mode 700 /data
COPY --from=build /opt/quoth /opt/quoth
ENV PATH=/opt/quoth/bin:$PATH QUOTH_HOME=/data/home HF_HOME=/data/models
USER 10001
VOLUME /data
EXPOSE 8766
HEALTHCHECK --interval=10s --timeout=6s --start-period=30s \
    CMD ["python", "-c", "from http.client import HTTPConnection as C; c = C('127.0.0.1', 8766, timeout=5); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["quoth"]
CMD ["serve", "--host", "0.0.0.0", "--allow-remote"]
