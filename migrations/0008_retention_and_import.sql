CREATE TABLE "askgate"."store_import" (
	"singleton" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"checksum" text NOT NULL,
	"pages" integer DEFAULT 0 NOT NULL,
	CONSTRAINT "store_import_singleton" CHECK ("askgate"."store_import"."singleton")
);
--> statement-breakpoint
ALTER TABLE "askgate"."audit_log" ADD COLUMN "roles" text[] DEFAULT '{}' NOT NULL;--> statement-breakpoint
CREATE INDEX "webhook_events_settled" ON "askgate"."webhook_events" USING btree (coalesce("settled_at", "received_at")) WHERE "askgate"."webhook_events"."status" IN ('classified', 'ignored') AND coalesce("askgate"."webhook_events"."callback", 'delivered') = 'delivered';