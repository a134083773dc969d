ALTER TABLE purchase ADD refunded_at timestamptz;
