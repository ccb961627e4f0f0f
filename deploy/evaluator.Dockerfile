# An image for workers that run your own evaluator. The build's folder becomes /opt/evaluator:
#
#   docker build -f deploy/evaluator.Dockerfile -t shop:1 examples/python
ARG ARCHIPEL_IMAGE=archipel:0.2.0
# Whatever the evaluator needs to run.
ARG RUNTIME_IMAGE=python:3-slim

FROM ${ARCHIPEL_IMAGE} AS archipel

FROM ${RUNTIME_IMAGE}
COPY --from=archipel /usr/local/bin/archipel /usr/local/bin/archipel
COPY --chown=65532:65532 . /opt/evaluator
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/archipel"]
