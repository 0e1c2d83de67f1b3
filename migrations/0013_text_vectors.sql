CREATE TABLE "askgate"."text_vectors" (
	"principal" text NOT NULL,
	"model" text NOT NULL,
	"key" text NOT NULL,
	"embedding" vector NOT NULL,
	"expires_at" timestamp with time zone NOT NULL,
	CONSTRAINT "text_vectors_principal_model_key_pk" PRIMARY KEY("principal","model","key")
);
--> statement-breakpoint
CREATE INDEX "text_vectors_expiry" ON "askgate"."text_vectors" USING btree ("expires_at");