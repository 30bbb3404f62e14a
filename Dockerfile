FROM node:20-bookworm-slim AS build
WORKDIR /app
COPY . .
# The bundle holds most packages, so the second install keeps only those that it leaves out.
RUN npm ci --ignore-scripts \
 && mkdir -p /image/node_modules/.bin \
 && tar -xzf "$(npm pack --silent)" --strip-components=1 -C /image \
 && rm -rf node_modules \
 && npm ci --ignore-scripts --omit=dev --workspaces=false \
 && cp -a node_modules /image \
 && ln -sf ../../packages/cli/bin/passmill.js /image/node_modules/.bin/passmill

FROM node:20-bookworm-slim
COPY --from=build /image /app
ENV NODE_ENV=production PATH=/app/node_modules/.bin:$PATH
USER node
WORKDIR /home/node
EXPOSE 7878
ENTRYPOINT ["passmill"]
CMD ["--help"]
