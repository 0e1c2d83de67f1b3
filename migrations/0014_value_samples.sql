CREATE TABLE "askgate"."sampled_values" (
	"sample_id" integer NOT NULL,
	"column_number" integer NOT NULL,
	"key" text COLLATE "C" NOT NULL,
	"texts" text[] NOT NULL
);
--> statement-breakpoint
CREATE TABLE "askgate"."value_samples" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "askgate"."value_samples_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"name" text NOT NULL,
	"digest" text,
	"failed" boolean DEFAULT false NOT NULL,
	"stale_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "value_samples_name" UNIQUE("name")
);
--> statement-breakpoint
ALTER TABLE "askgate"."sampled_values" ADD CONSTRAINT "sampled_values_sample_id_value_samples_id_fk" FOREIGN KEY ("sample_id") REFERENCES "askgate"."value_samples"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "sampled_values_key" ON "askgate"."sampled_values" USING btree ("key");--> statement-breakpoint
CREATE INDEX "sampled_values_sample" ON "askgate"."sampled_values" USING btree ("sample_id");