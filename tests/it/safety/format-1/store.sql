INSERT INTO sessions (id, source, started_at, ended_at, end_reason, parent_session_id, title, model_config) VALUES
  ('root', 'cli', 1700000000.25, 1700000010, 'compression', NULL, NULL, NULL),
  ('tip', 'cli', 1700000011, NULL, NULL, 'root', 'Chain', NULL),
  ('sub', 'subagent', 1700000012, NULL, NULL, 'tip', NULL, '{"_delegate_from": "tip"}'),
  ('twig', 'cli', 1700000013, NULL, NULL, 'tip', NULL, '{"_branched_from": "tip"}'),
  ('kept', 'cli', 1700000014, NULL, NULL, NULL, 'Kept', NULL),
  ('torn', 'cli', 1700000015, NULL, NULL, NULL, 'Torn', NULL);
INSERT INTO messages (session_id, role, content, reasoning, timestamp) VALUES
  ('root', 'user', 'a walrus', NULL, 1700000001),
  ('tip', 'assistant', char(0) || 'json:["定价"]', x'00ff', 1700000020),
  ('sub', 'user', 'look it up', NULL, 1700000021),
  ('twig', 'user', 'an aside', NULL, 1700000022),
  ('kept', 'user', 'stays', NULL, 1700000023),
  ('torn', 'user', 'cut short', NULL, 1700000024);
INSERT INTO session_model_usage (session_id, model, input_tokens) VALUES ('root', 'test-model', 7);
