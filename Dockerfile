# Untested: it has never been built. It only installs the .deb, which is tested.
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
COPY . /src
RUN make -C /src package

FROM debian:12-slim
RUN --mount=from=build,source=/src/build,target=/build \
    apt-get update && apt-get install -y --no-install-recommends /build/postern_*.deb && \
    rm -rf /var/lib/apt/lists/*
USER postern
ENV DATA_DIR=/var/lib/postern
VOLUME /var/lib/postern
EXPOSE 3333
ENTRYPOINT ["postern"]
CMD ["serve"]
