//! Tests that use Updraft from outside, in one binary so that it links once.

mod embedding;
