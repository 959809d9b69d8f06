FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path gateway --root /usr/local

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates chromium-headless-shell fonts-liberation fonts-noto-cjk libnss3-tools tini \
    && rm -r /var/lib/apt/lists/* \
    && groupadd --gid 10001 chaperone \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/chaperone --shell /usr/sbin/nologin chaperone \
    && install -d -o 10001 -g 10001 -m 0700 /var/lib/chaperone
COPY --from=build /usr/local/bin/chaperone /usr/local/bin/
COPY deploy/container/chaperone.yaml /etc/chaperone/
ENV CHAPERONE_CONFIG=/etc/chaperone/chaperone.yaml
USER 10001:10001
VOLUME /var/lib/chaperone
EXPOSE 8115
# A killed browser's helpers fall to process 1, which has to reap them.
ENTRYPOINT ["tini", "--", "chaperone"]
CMD ["serve"]
