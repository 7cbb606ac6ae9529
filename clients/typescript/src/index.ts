export { Hitherto, type Memory, type Run, type RunOptions, type Thread } from "./client.js";
export type * as api from "./generated/schemas.js";
export { type ClientOptions, HithertoError, type Page, type Pages, type RequestOptions } from "./transport.js";
