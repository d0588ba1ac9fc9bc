//! The default models, each pinned to a revision and to the hashes of its files.

use crate::{ModelSet, ModelSettings};

pub const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Task {
    Embed,
    /// Embeds a claim so that it lands near its evidence, among the vectors of `Embed`.
    EmbedQuery,
    Infer,
    Rank,
    Judge,
    /// The second opinion of a larger judge.
    JudgeAgain,
    Read,
    /// The built-in classifier of instructions, which is trained on the ranker's base model.
    FindInstructions,
    /// The second opinion on an English sentence that the first classifier suspects.
    ConfirmInstructions,
    /// A user's own classifier.
    InjectionClassifier,
}

impl Task {
    pub fn setting(self) -> &'static str {
        match self {
            Self::Embed | Self::EmbedQuery => "model.embedder",
            Self::Infer | Self::Judge | Self::JudgeAgain => "model.nli",
            Self::Rank => "model.ranker",
            Self::Read => "model.reader",
            Self::FindInstructions | Self::ConfirmInstructions | Self::InjectionClassifier => "model.classifier",
        }
    }

    /// Input with more tokens than this is truncated. Passages are far shorter.
    pub fn max_tokens(self) -> usize {
        match self {
            Self::Embed
            | Self::EmbedQuery
            | Self::Infer
            | Self::Rank
            | Self::FindInstructions
            | Self::InjectionClassifier => 256,
            // The second classifier has the judge's base and limit, so that the two share a tokeniser.
            Self::Judge | Self::JudgeAgain | Self::ConfirmInstructions | Self::Read => 384,
        }
    }

    /// Whether the model's head reads one state for a whole sequence, and not one for each token.
    pub fn reads_one_state(self) -> bool {
        !matches!(self, Self::Embed | Self::EmbedQuery | Self::Judge | Self::JudgeAgain | Self::Read)
    }

    /// The task whose model has this one's tokeniser. The two English judges have the same vocabulary.
    pub fn tokenised_like(self) -> Self {
        if self == Self::JudgeAgain { Self::Judge } else { self }
    }

    /// The model's name, and its files' hashes if it is a default one.
    pub fn model(self, settings: &ModelSettings) -> (&str, Option<[&'static str; 3]>) {
        let (chosen, (default_name, hashes)) = match (self, settings.set) {
            (Self::Embed | Self::EmbedQuery, ModelSet::English) => (&settings.embedder, MINI_LM),
            (Self::Embed | Self::EmbedQuery, ModelSet::Multilingual) => (&settings.embedder, MULTILINGUAL_MINI_LM),
            (Self::Infer | Self::Judge, ModelSet::English) => (&settings.nli, DEBERTA),
            (Self::Infer | Self::Judge, ModelSet::Multilingual) => (&settings.nli, MULTILINGUAL_DEBERTA),
            (Self::JudgeAgain, _) => (&None, LARGE_DEBERTA),
            (Self::Rank, ModelSet::English) => (&settings.ranker, MARCO),
            (Self::Rank, ModelSet::Multilingual) => (&settings.ranker, MULTILINGUAL_MARCO),
            (Self::FindInstructions, ModelSet::English) => (&None, MARCO),
            (Self::FindInstructions, ModelSet::Multilingual) => (&None, MULTILINGUAL_MARCO),
            (Self::ConfirmInstructions, _) => (&None, DEBERTA),
            (Self::Read, _) => (&settings.reader, TINY_ROBERTA),
            (Self::InjectionClassifier, _) => return (settings.classifier.as_deref().unwrap_or_default(), None),
        };
        chosen.as_deref().map_or((default_name, Some(hashes)), |name| (name, None))
    }

    /// What training adds to the default model's weights, as the scripts in `eval/` write it. A user's own model has none.
    pub fn delta(self, settings: &ModelSettings) -> Option<&'static [u8]> {
        let delta: &[u8] = match (self, settings.set) {
            (Self::EmbedQuery, ModelSet::English) => include_bytes!("../deltas/english-query.safetensors"),
            (Self::EmbedQuery, ModelSet::Multilingual) => include_bytes!("../deltas/multilingual-query.safetensors"),
            (Self::Rank, ModelSet::English) => include_bytes!("../deltas/english-ranker.safetensors"),
            (Self::Rank, ModelSet::Multilingual) => include_bytes!("../deltas/multilingual-ranker.safetensors"),
            (Self::Judge, ModelSet::English) => include_bytes!("../deltas/english-judge.safetensors"),
            (Self::Judge, ModelSet::Multilingual) => include_bytes!("../deltas/multilingual-judge.safetensors"),
            (Self::JudgeAgain, _) => include_bytes!("../deltas/english-large-judge.safetensors"),
            (Self::FindInstructions, ModelSet::English) => include_bytes!("../deltas/english-instructions.safetensors"),
            (Self::FindInstructions, ModelSet::Multilingual) => {
                include_bytes!("../deltas/multilingual-instructions.safetensors")
            }
            (Self::ConfirmInstructions, _) => include_bytes!("../deltas/english-large-instructions.safetensors"),
            _ => return None,
        };
        let (_, default_hashes) = self.model(settings);
        default_hashes.map(|_| delta)
    }
}

/// A name, and the SHA-256 of each of [`FILES`].
type PinnedModel = (&'static str, [&'static str; 3]);

const MINI_LM: PinnedModel = (
    "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    [
        "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
        "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
        "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    ],
);

const MULTILINGUAL_MINI_LM: PinnedModel = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    [
        "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
        "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    ],
);

const DEBERTA: PinnedModel = (
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli@6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    [
        "a6c616d6dabeacf90fd0e776c741d3f0f30a05533ccf0bd3b5b62e94cfaa8d57",
        "05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202",
        "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707",
    ],
);

const LARGE_DEBERTA: PinnedModel = (
    "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli@b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
    [
        "7f9d420b616691c5b575bab8839719aefbddc656d8e1316519414b097ce43e3d",
        "7aa118770f066a74530d161c7d0b994d0629cc0ff3a0df213f184192773f960a",
        "c03cd208bf920b4fbbb182a0535859a566e8acc3477d2b536bf87b769978524b",
    ],
);

const MULTILINGUAL_DEBERTA: PinnedModel = (
    "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli@8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c",
    [
        "4e4430c95100d613df80fa01276f231931e1b535557cf62fbb3cc50323e50cca",
        "3aca3ce69a0a35aeb144a52c4f1d41c4246b8785f8f398315cc8fb6b24057810",
        "65af59b1ff4450b09ecbf13ca35c840dbf038b26ff8e10e5ea89ca724828ed1e",
    ],
);

const MARCO: PinnedModel = (
    "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a",
    [
        "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc",
        "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
    ],
);

const MULTILINGUAL_MARCO: PinnedModel = (
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1@1427fd652930e4ba29e8149678df786c240d8825",
    [
        "cc2cfe51aa3fd759d21d21acf5dfd6994aa67a3c9210636d22e143699d336c77",
        "62c24cdc13d4c9952d63718d6c9fa4c287974249e16b7ade6d5a85e7bbb75626",
        "5daeca2481a76b5976a2bdc32f0a78532b6716da4f8cd3ff59460ef8d2f359b4",
    ],
);

const TINY_ROBERTA: PinnedModel = (
    "deepset/tinyroberta-squad2@12b287c9df677e28b07f0a023850dba68c997dbf",
    [
        "7ce4cd7a367750fda5a31ac623632463a07f853fc65b1079c27ff4e8bb52ad67",
        "33465117406b9007673e8ba283f7f1383d9b5094df947481af60eec94ed7d7bd",
        "39955cbf5f636762a2ef642b718c8c6e172d153c94a13de40b37efd00822cd80",
    ],
);
