-- A database with most kinds of object, for tests that copy one. It needs the role clerk.
CREATE SCHEMA shop;
CREATE EXTENSION citext SCHEMA shop;
CREATE TYPE shop.state AS ENUM ('open', 'paid');
CREATE DOMAIN shop.price AS numeric(8, 2) CHECK (VALUE >= 0);

CREATE TABLE shop.products (
    id serial PRIMARY KEY,
    name shop.citext NOT NULL UNIQUE,
    net shop.price NOT NULL,
    gross numeric GENERATED ALWAYS AS (net * 1.2) STORED,
    details jsonb,
    tags text[]);
CREATE TABLE shop.orders (
    id bigint GENERATED ALWAYS AS IDENTITY,
    placed date NOT NULL,
    product int NOT NULL REFERENCES shop.products,
    state shop.state NOT NULL DEFAULT 'open',
    PRIMARY KEY (id, placed)
) PARTITION BY RANGE (placed);
CREATE TABLE shop.orders_2024 PARTITION OF shop.orders FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
CREATE TABLE shop.orders_later PARTITION OF shop.orders DEFAULT;
CREATE TABLE shop.audit (at timestamptz DEFAULT clock_timestamp(), product text);
CREATE INDEX ON shop.orders (product) WHERE state = 'open';
CREATE INDEX ON shop.products USING gin (details);

CREATE FUNCTION shop.audit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO shop.audit (product) VALUES (NEW.name);
    RETURN NEW;
END
$$;
CREATE TRIGGER audit AFTER INSERT OR UPDATE ON shop.products FOR EACH ROW EXECUTE FUNCTION shop.audit();

INSERT INTO shop.products (name, net, details, tags)
SELECT 'Café ' || n, n / 4.0, jsonb_build_object('size', n), ARRAY['new', n::text]
FROM generate_series(1, 100) n;
INSERT INTO shop.orders (placed, product)
SELECT date '2024-06-01' + n % 400, 1 + n % 100 FROM generate_series(1, 3000) n;

CREATE VIEW shop.open_orders AS SELECT id, product FROM shop.orders WHERE state = 'open';
CREATE MATERIALIZED VIEW shop.sales AS SELECT product, count(*) FROM shop.orders GROUP BY product;
CREATE STATISTICS shop.product_state ON product, state FROM shop.orders_2024;
ALTER TABLE shop.products ENABLE ROW LEVEL SECURITY;
CREATE POLICY cheap ON shop.products TO clerk USING (net < 10);
GRANT USAGE ON SCHEMA shop TO clerk;
GRANT SELECT, UPDATE (net) ON shop.products TO clerk;
ALTER TABLE shop.audit OWNER TO clerk;
COMMENT ON COLUMN shop.products.gross IS 'with tax';
