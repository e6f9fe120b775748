CREATE TABLE products (
    slug TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    category TEXT NOT NULL,
    description TEXT NOT NULL,
    vegan INTEGER NOT NULL,
    drawing TEXT NOT NULL,
    colour TEXT NOT NULL,
    price_cents INTEGER NOT NULL,
    position INTEGER NOT NULL
);
CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    email TEXT NOT NULL,
    phone TEXT NOT NULL
);
CREATE TABLE addresses (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    label TEXT NOT NULL,
    street TEXT NOT NULL,
    city TEXT NOT NULL,
    postcode TEXT NOT NULL,
    updated_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE TABLE favourites (product TEXT PRIMARY KEY REFERENCES products);
-- Only drinks have a size and a milk.
CREATE TABLE cart_items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product TEXT NOT NULL REFERENCES products,
    size TEXT,
    milk TEXT,
    quantity INTEGER NOT NULL CHECK (quantity BETWEEN 1 AND 20)
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    status TEXT NOT NULL CHECK (status IN ('placed', 'delivered', 'cancelled')),
    summary TEXT NOT NULL,
    address_label TEXT NOT NULL,
    address TEXT NOT NULL,
    slot TEXT NOT NULL,
    note TEXT NOT NULL,
    total_cents INTEGER NOT NULL,
    updated_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE TABLE order_items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    order_id INTEGER NOT NULL REFERENCES orders,
    product TEXT NOT NULL REFERENCES products,
    size TEXT,
    milk TEXT,
    quantity INTEGER NOT NULL,
    price_cents INTEGER NOT NULL
);
CREATE TABLE searches (id INTEGER PRIMARY KEY, query TEXT NOT NULL);
