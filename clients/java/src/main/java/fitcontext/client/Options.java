package fitcontext.client;

import fitcontext.v1.FitContextRequest;
import fitcontext.v1.Policy;
import java.util.Objects;

/** How to count and fit. Immutable, so many conversations can share one. */
public final class Options {
    private final Format format;
    private final FitContextRequest template;

    private Options(Builder builder) {
        format = builder.format;
        template = builder.template.build();
    }

    public static Builder builder(Format format) {
        return new Builder(format);
    }

    Format format() {
        return format;
    }

    /** What each request starts from. */
    FitContextRequest template() {
        return template;
    }

    /** The server checks the values, at the first call. */
    public static final class Builder {
        private final Format format;
        private final FitContextRequest.Builder template = FitContextRequest.newBuilder();

        private Builder(Format format) {
            this.format = format;
            template.getConversationBuilder().setFormat(fitcontext.v1.Format.valueOf("FORMAT_" + format.name()));
        }

        /** The most input tokens that a view may have. Only an estimate can do without it. */
        public Builder budget(int tokens) {
            template.setBudget(tokens);
            return this;
        }

        /** Overrides the request's own model. Needed where the provider takes the model in the URL. */
        public Builder model(String model) {
            template.getConversationBuilder().setModel(model);
            return this;
        }

        /** Overrides the tokenizer that the server would choose for the model. */
        public Builder tokenizer(String tokenizer) {
            template.getConversationBuilder().setTokenizer(tokenizer);
            return this;
        }

        /** Overrides whether the model rejects reasoning once anything before it has changed. */
        public Builder reasoningBound(boolean isBound) {
            template.getConversationBuilder().setReasoningBound(isBound);
            return this;
        }

        /** Adds a paragraph to the system text that tells the agent not to stop early to save room. */
        public Builder agentNotice(boolean isOn) {
            template.getPolicyBuilder().setAgentNotice(isOn);
            return this;
        }

        /** Merges in the preset, pins, notes and whatever else the policy sets. */
        public Builder policy(Policy policy) {
            template.mergePolicy(policy);
            return this;
        }

        /** Goes on from a stored {@link Conversation#cursor}. Null is the same as none. */
        public Builder cursor(String cursor) {
            template.setCursor(Surrogates.replaced(Objects.requireNonNullElse(cursor, "")));
            return this;
        }

        public Options build() {
            return new Options(this);
        }
    }
}
