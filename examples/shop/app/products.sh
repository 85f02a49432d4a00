#!/bin/sh
# GET /products: the names of all products, as JSON.
if products=$(sql --no-align --tuples-only --command="SELECT json_agg(name ORDER BY name) FROM products"); then
  printf 'Content-Type: application/json\r\n\r\n%s\n' "$products"
else
  printf 'HTTP/1.0 503 Service Unavailable\r\n\r\n'
fi
