# Any glibc image with Python 3.15 or later will do.
ARG BASE=python:3.15-slim

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY clients/python clients/python
COPY service service
# pip writes the bytecode now, since Python cannot on a read-only file system.
RUN python3 -m venv /opt/fitcontext \
    && /opt/fitcontext/bin/pip install --no-cache-dir . \
    && /opt/fitcontext/bin/pip uninstall --yes pip

FROM ${BASE}
LABEL org.opencontainers.image.title="fitcontext" \
      org.opencontainers.image.description="Keeps long agent runs inside a model's context window."
COPY --from=build /opt/fitcontext /opt/fitcontext
# On this address the server starts only with a token file or mutual TLS, unless told that it needs neither.
ENV FITCONTEXT_HOST=0.0.0.0 \
    PATH=/opt/fitcontext/bin:/usr/local/bin:/usr/bin:/bin \
    PYTHONUNBUFFERED=1
# A number, so that the kubelet can tell that it is not root.
USER 65532:65532
EXPOSE 50051
ENTRYPOINT ["fitcontext"]
CMD ["serve"]
