CREATE TABLE "askgate"."embedding_move" (
	"singleton" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"serving" text NOT NULL,
	"standby" text,
	"changed_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "embedding_move_singleton" CHECK ("askgate"."embedding_move"."singleton")
);
--> statement-breakpoint
ALTER TABLE "askgate"."search_vectors" DROP CONSTRAINT "search_vectors_pkey";--> statement-breakpoint
CREATE UNIQUE INDEX "search_vectors_entry" ON "askgate"."search_vectors" USING btree ("entry_id",coalesce("model", ''));--> statement-breakpoint
CREATE INDEX "search_vectors_standby" ON "askgate"."search_vectors" USING btree ("due_at") WHERE "askgate"."search_vectors"."model" IS NOT NULL AND "askgate"."search_vectors"."embedding" IS NULL;--> statement-breakpoint
-- As before, except that a new text also waits for the standby model of a move.
CREATE OR REPLACE FUNCTION askgate.index_entries() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  new_texts bigint[];
BEGIN
  IF TG_OP <> 'INSERT' THEN
    -- One look-up per posting. A plain join could be planned as a scan of every posting.
    DELETE FROM askgate.search_postings WHERE ctid = ANY (ARRAY(
      SELECT (SELECT ctid FROM askgate.search_postings posting
              WHERE (posting.partition_id, posting.term, posting.entry_id) = (entry.partition_id, held.term, entry.id))
      FROM old_entries entry, jsonb_object_keys(entry.terms) AS held(term)));

    UPDATE askgate.search_partitions partition
    SET entries = partition.entries - gone.entries, total_length = partition.total_length - gone.length
    FROM (SELECT partition_id, count(*) AS entries, sum(length) AS length FROM old_entries GROUP BY 1) gone
    WHERE partition.id = gone.partition_id;
  END IF;

  IF TG_OP <> 'DELETE' THEN
    INSERT INTO askgate.search_postings (partition_id, term, entry_id, frequency, length)
    SELECT entry.partition_id, held.key, entry.id, held.value::int, entry.length
    FROM new_entries entry, jsonb_each_text(entry.terms) AS held
    ORDER BY 1, 2;

    UPDATE askgate.search_partitions partition
    SET entries = partition.entries + added.entries, total_length = partition.total_length + added.length
    FROM (SELECT partition_id, count(*) AS entries, sum(length) AS length FROM new_entries GROUP BY 1) added
    WHERE partition.id = added.partition_id;
  END IF;

  IF TG_OP = 'INSERT' THEN
    new_texts := ARRAY(SELECT id FROM new_entries);
  ELSIF TG_OP = 'UPDATE' THEN
    new_texts := ARRAY(SELECT id FROM (SELECT id, text FROM new_entries EXCEPT SELECT id, text FROM old_entries) changed);
    DELETE FROM askgate.search_vectors WHERE entry_id = ANY (new_texts);
  END IF;
  INSERT INTO askgate.search_vectors (entry_id, partition_id, model, text_hash)
  SELECT entry.id, entry.partition_id, wanted.model, md5(entry.text)
  FROM unnest(new_texts) AS changed(id),
       LATERAL (SELECT id, partition_id, text FROM askgate.search_entries WHERE id = changed.id LIMIT 1) entry,
       (SELECT NULL UNION ALL SELECT standby FROM askgate.embedding_move WHERE standby IS NOT NULL) AS wanted(model);
  RETURN NULL;
END
$$;
