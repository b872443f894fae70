//! Parking, forking and splitting.
