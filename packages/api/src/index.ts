export { type AccessSettings, requireSafe } from "./access.ts";
export * from "./server.ts";
