-- These outlive every version, and name no listener.

-- The experiment of each version that was published, as JSON.
CREATE TABLE mcta_served_days (version BIGINT PRIMARY KEY, as_of DATE NOT NULL, experiment TEXT NOT NULL);

-- Each experiment's latest sums, by arm and measure, as JSON.
CREATE TABLE mcta_readings (name TEXT PRIMARY KEY, reading TEXT NOT NULL);
