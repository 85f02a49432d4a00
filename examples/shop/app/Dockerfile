FROM busybox:musl AS server

FROM postgres:15-alpine
COPY --from=server /bin/busybox /app/httpd
COPY sql.sh /bin/sql
COPY products.sh /app/www/cgi-bin/products
COPY schema.sql /app/
USER 65534
ENTRYPOINT []
STOPSIGNAL SIGTERM
CMD ["/app/httpd", "-f", "-p", "8000", "-h", "/app/www"]
