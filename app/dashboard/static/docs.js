// The API's reference. Whoever is signed in to the dashboard can try the routes at once.

import { session } from "./core/session.js";

/** Swagger UI prints the key that it holds, so it holds this, and the real key is put in on sending. */
const PLACEHOLDER = "YOUR_KEY";

function withSessionKey(request) {
  if (request.headers.Authorization !== `Bearer ${PLACEHOLDER}`) return request;
  return { ...request, headers: { ...request.headers, Authorization: `Bearer ${session.key}` } };
}

const reference = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  validatorUrl: null,
  requestInterceptor: withSessionKey,
  showMutatedRequest: false,
  onComplete: () => session.key && reference.preauthorizeApiKey("key", PLACEHOLDER),
});
