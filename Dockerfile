# Two images: `scheduler` (the default) and `labeller`, which adds kopf and every provider's SDK.
# The base is Debian with Python 3.11 or later, its headers and venv.
ARG BASE_IMAGE=python:3.11-slim

FROM ${BASE_IMAGE} AS venv
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python3 -m venv /opt/ballast
COPY deploy/images/scheduler.lock /locks/
RUN --mount=type=secret,id=pip,target=/etc/pip.conf \
    /opt/ballast/bin/pip install --require-hashes --only-binary=:all: -r /locks/scheduler.lock
# Never imported: NumPy's tests, and the bytecode of the generated Kubernetes clients.
RUN cd /opt/ballast/lib/python3*/site-packages \
    && rm -rf numpy/tests numpy/*/tests \
    && find kubernetes -regex '.*/client/\(api\|models\)/__pycache__' -prune -exec rm -r {} +

FROM venv AS labeller-venv
# libvirt's bindings come as source only.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev libvirt-dev pkg-config
COPY deploy/images/labeller.lock /locks/
RUN --mount=type=secret,id=pip,target=/etc/pip.conf \
    /opt/ballast/bin/pip install --require-hashes -r /locks/labeller.lock

FROM venv AS wheel
COPY deploy/images/build.lock /locks/
RUN --mount=type=secret,id=pip,target=/etc/pip.conf \
    /opt/ballast/bin/pip install --require-hashes --only-binary=:all: -r /locks/build.lock
COPY . /source
RUN /opt/ballast/bin/pip wheel --no-deps --no-build-isolation --wheel-dir /wheels /source

FROM ${BASE_IMAGE} AS runtime
RUN groupadd --gid 65532 ballast && useradd --uid 65532 --gid 65532 --home-dir /tmp --shell /usr/sbin/nologin ballast
ENV PATH=/opt/ballast/bin:$PATH PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
ENTRYPOINT ["ballast"]
CMD ["--help"]

FROM runtime AS labeller
RUN apt-get update && apt-get install -y --no-install-recommends libvirt0 openssh-client && rm -rf /var/lib/apt/lists/*
COPY --from=labeller-venv /opt/ballast /opt/ballast
COPY --from=wheel /wheels /wheels
RUN pip install --no-index --no-deps /wheels/*.whl && rm -r /wheels
USER 65532:65532

FROM runtime AS scheduler
COPY --from=venv /opt/ballast /opt/ballast
COPY --from=wheel /wheels /wheels
RUN pip install --no-index --no-deps /wheels/*.whl && rm -r /wheels
USER 65532:65532
