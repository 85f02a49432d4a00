-- This runs at each deploy, so each statement must do nothing the second time.
CREATE TABLE IF NOT EXISTS products (name text PRIMARY KEY);
INSERT INTO products VALUES ('coffee'), ('tea') ON CONFLICT DO NOTHING;
