-- Rows are stored out of order, so that a query without ORDER BY shows.

INSERT INTO author VALUES
    (4, 'Zoë Lindqvist'),
    (2, 'Tomas O''Rourke'),
    (7, 'Wen Okafor'),         -- no books
    (1, 'Ines Calloway'),
    (6, 'Ines Calloway-Reed'), -- starts with another's name
    (3, NULL),
    (5, 'Bram Achterberg');    -- only drafts

-- Prices, dates and titles tie. Prices lie on both sides of 1000 and 2000, and dates on both sides of 2021's ends.
INSERT INTO book VALUES
    (17, 4, 'Quiet Engines',           1200,  4, true,  '2022-08-30'),
    ( 6, 2, 'Harbour',                 1200,  2, true,  '2021-06-15'),
    (22, 4, 'Under the Salt Road',      700, 15, true,  '2023-03-12'),
    (11, 6, 'Field Notes',             1500,  0, true,  '2018-11-05'),
    ( 2, 2, 'The Ferryman''s Ledger',  1999,  3, true,  '2020-12-31'),
    (20, 6, 'Lantern Street',          1350,  9, true,  '2019-03-01'),
    ( 8, 5, 'Unfinished Harbour',       800,  9, false, '2023-01-10'),
    (15, 1, 'The Glass Atlas',        25000,  6, true,  '2024-02-29'),
    ( 4, 4, 'Harbour',                 2000,  0, true,  '2021-01-01'),
    (13, 4, 'Café Meridian',           1750, 12, true,  '2017-02-14'),
    ( 9, 1, '100 Rooms',               2001,  1, true,  '2022-01-01'),
    ( 1, 1, 'Salt and Cinders',        1200,  5, true,  '2019-03-01'),
    (19, 5, 'Rough Cut',               1100,  0, false, '2024-05-01'),
    (10, 6, 'Field_Notes',             1500,  6, true,  '2021-06-15'),
    ( 3, 1, 'Notes Toward a Winter',   1500,  4, false, '2021-06-15'),
    (21, 2, 'Dust & Daylight',         2800,  2, true,  '2016-04-23'),
    ( 7, 4, '100% Rye',                1000, 10, true,  '2021-12-31'),
    (14, 3, 'Marginalia',                 0, 20, false, '2016-09-01'),
    (12, 2, 'Bread, Salt and "Luck"',  2450,  8, true,  '2023-09-09'),
    ( 5, 3, 'A Book of Hours',          999,  7, true,  '2015-07-20'),
    (18, 1, 'Nine Tides',              3200,  0, true,  '2020-05-17'),
    (16, 2, 'Winter Orchard',           500, 30, true,  '2012-10-10');

-- 3 and 5 have bought nothing.
INSERT INTO customer VALUES (1, 'Ada'), (2, 'Ben'), (3, 'Cleo'), (4, 'Dev'), (5, 'Esme');

-- Ids are not in order of time, 1 and 6 tie, and four lie within a second of March 2024's ends.
INSERT INTO purchase VALUES
    (1, 1, '2024-03-10 09:30:00Z', 4199),
    (2, 2, '2024-02-29 23:59:59Z', 1200),
    (3, 1, '2024-03-01 00:00:00Z', 1800),
    (4, 1, '2024-03-31 23:59:59Z', 4250),
    (5, 2, '2024-04-01 00:00:00Z', 2000),
    (6, 1, '2024-03-10 09:30:00Z', 3000),
    (7, 4, '2024-01-15 12:00:00Z', 4500),
    (8, 2, '2024-03-20 18:45:10Z', 1400),
    (9, 1, '2023-12-24 08:00:00Z',  999);

-- Some prices have changed since, book 3 is a draft again, and books 3, 4 and 6 tie on March's revenue.
INSERT INTO purchase_line VALUES
    ( 2, 1,  2, 1, 1999),
    ( 1, 1,  1, 2, 1100),
    ( 3, 2,  6, 1, 1200),
    ( 6, 4,  6, 3,  600),
    ( 5, 4, 12, 1, 2450),
    ( 4, 3,  4, 1, 1800),
    ( 7, 5, 16, 4,  500),
    ( 8, 6,  1, 1, 1200),
    ( 9, 6,  3, 1, 1800),
    (11, 7,  7, 1, 1000),
    (10, 7, 13, 2, 1750),
    (12, 8, 16, 2,  450),
    (13, 8, 16, 1,  500),
    (14, 9,  5, 1,  999);

ALTER TABLE author ALTER id RESTART 8;
ALTER TABLE book ALTER id RESTART 23;
ALTER TABLE customer ALTER id RESTART 6;
ALTER TABLE purchase ALTER id RESTART 10;
ALTER TABLE purchase_line ALTER id RESTART 15;
