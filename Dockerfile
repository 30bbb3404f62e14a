FROM node:20-bookworm-slim AS build
WORKDIR /app
COPY . .
# The bundle holds most packages, so the second install keeps only those that it leaves out.
RUN npm ci --ignore-scripts \
 && node scripts/build.js \
 && rm -rf node_modules \
 && npm ci --ignore-scripts --omit=dev --workspace=passmill \
 && mkdir -p /image/packages/cli \
 && mv LICENSE node_modules /image \
 && mv packages/cli/package.json packages/cli/bin packages/cli/dist /image/packages/cli

FROM node:20-bookworm-slim
COPY --from=build /image /app
ENV NODE_ENV=production PATH=/app/node_modules/.bin:$PATH
USER node
WORKDIR /home/node
EXPOSE 7878
ENTRYPOINT ["passmill"]
CMD ["--help"]
