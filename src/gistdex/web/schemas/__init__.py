"""The shapes of requests and answers, which make up the OpenAPI description."""
