# From the root of the repository: docker build -f deploy/Dockerfile -t placebits .

FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
# Pass --build-arg PACKAGE='.[neural]' for an edge whose cloud has a neural index.
ARG PACKAGE=.
RUN uv venv /opt/placebits && \
    uv pip install --python /opt/placebits --no-cache --compile-bytecode \
        --constraint requirements.lock "$PACKAGE"

FROM python:3.11-slim
COPY --from=build /opt/placebits /opt/placebits
RUN install -d -o 10001 -g 10001 /var/cache/placebits
USER 10001:10001
ENV PATH=/opt/placebits/bin:$PATH \
    PLACEBITS_CACHE=/var/cache/placebits \
    NUMBA_CACHE_DIR=/var/cache/placebits/numba
EXPOSE 50051 50052 9090
ENTRYPOINT ["placebits"]
CMD ["serve", "--help"]
