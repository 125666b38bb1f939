FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /precedent ./cmd/precedent

# The image has no Postgres: give it one with PRECEDENT_PG_DSN.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home precedent \
    && install -d -o precedent /etc/precedent
COPY --from=build /precedent /usr/local/bin/precedent
ENV PRECEDENT_HOME=/etc/precedent
USER 10001
ENTRYPOINT ["precedent"]
CMD ["worker"]
