# The full image has the compiler that RocksDB's binding needs where it has no prebuilt binary.
FROM node:24-bookworm AS build
WORKDIR /app
COPY package.json package-lock.json ./
# RocksDB's own script would compile it even where it is prebuilt. `npm run binding` does so only elsewhere,
# and makes the copy of the prebuilt binary that this Node needs.
RUN npm ci --include=dev --ignore-scripts
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm run binding
# The clients for S3 and Kafka stay, since a container has no place to install them.
RUN npm pkg delete devDependencies peerDependencies peerDependenciesMeta \
  && for client in @aws-sdk/client-s3 kafkajs lz4-napi snappyjs; do npm pkg set "dependencies.$client=*"; done \
  && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
COPY schema schema
RUN ln -s /app/dist/cli/main.js /usr/local/bin/tallyql && install -d -o node -g node /data
# The user `node`, by number, which is how Kubernetes can tell that it is not root.
USER 1000:1000
# On this host the server refuses to start without TALLYQL_JWT_SECRET or TALLYQL_ALLOW_UNAUTHENTICATED, and says so.
ENV NODE_ENV=production TALLYQL_DATA=/data TALLYQL_HOST=0.0.0.0 TALLYQL_PORT=4000
VOLUME /data
EXPOSE 4000
# The server is not ready until it has loaded the files that it was given.
HEALTHCHECK --interval=10s --start-period=10m \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.TALLYQL_PORT}/ready`).then(({ ok }) => process.exit(ok ? 0 : 1), () => process.exit(1))"]
ENTRYPOINT ["tallyql"]
CMD ["serve"]
