//! Times tfhe-rs's keyswitch and bootstrap, by the functions that its `shortint` layer calls and by
//! its batched rotation. The modulus switch is the plain one, which costs a little less.

mod case;

use case::{Case, generate_words, report, run_in_pool, time};
use rayon::prelude::*;
use tfhe::core_crypto::prelude::*;

const GLWE: GlweSize = GlweSize(2);
const SIZE: PolynomialSize = PolynomialSize(2048);
const LARGE: LweDimension = LweDimension(2048);
const ONE_LEVEL: DecompositionLevelCount = DecompositionLevelCount(1);
const MODULUS: CiphertextModulus<u64> = CiphertextModulus::new_native();
/// The maximum number of ciphertexts in a batched rotation.
const BATCH: usize = 8;

fn fill_pseudorandom(container: &mut [u64]) {
    let words = generate_words(container.len());
    container
        .iter_mut()
        .zip(words)
        .for_each(|(to, word)| *to = word);
}

fn random_lwe_list(dimension: LweDimension, count: usize) -> LweCiphertextListOwned<u64> {
    let size = dimension.to_lwe_size();
    LweCiphertextList::from_container(generate_words(size.0 * count).collect(), size, MODULUS)
}

fn tables(count: usize) -> GlweCiphertextListOwned<u64> {
    GlweCiphertextList::from_container(
        generate_words(GLWE.0 * SIZE.0 * count).collect(),
        GLWE,
        SIZE,
        MODULUS,
    )
}

/// Times `rotate` after a keyswitch, on tasks of `task` ciphertexts.
fn bench(
    name: &str,
    case: &Case,
    key: &LweKeyswitchKeyOwned<u64>,
    task: usize,
    rotate: impl Fn(&LweCiphertextListOwned<u64>, &mut LweCiphertextListMutView<u64>) + Sync,
) {
    let (input, mut output) = (
        random_lwe_list(LARGE, case.columns),
        random_lwe_list(LARGE, case.columns),
    );
    let mut run = || {
        let tasks = input.par_chunks(task).zip(output.par_chunks_mut(task));
        tasks.with_max_len(1).for_each(|(input, mut output)| {
            let mut small = random_lwe_list(
                key.output_key_lwe_dimension(),
                input.lwe_ciphertext_count().0,
            );
            for (from, mut to) in input.iter().zip(small.iter_mut()) {
                keyswitch_lwe_ciphertext(key, &from, &mut to);
            }
            rotate(&small, &mut output);
        });
    };
    report(name, || time(&mut run));
}

fn keyswitch_key(base_log: usize, levels: usize, small: LweDimension) -> LweKeyswitchKeyOwned<u64> {
    let (base_log, levels) = (
        DecompositionBaseLog(base_log),
        DecompositionLevelCount(levels),
    );
    let mut key = LweKeyswitchKey::new(0, base_log, levels, LARGE, small, MODULUS);
    fill_pseudorandom(key.as_mut());
    key
}

fn classic(case: &Case) {
    let (small, base_log) = (LweDimension(918), DecompositionBaseLog(23));
    let keyswitch = keyswitch_key(4, 4, small);
    if case.operation == "keyswitch" {
        return bench("single", case, &keyswitch, 1, |_, _| {});
    }
    let mut standard = LweBootstrapKey::new(0, GLWE, SIZE, base_log, ONE_LEVEL, small, MODULUS);
    fill_pseudorandom(standard.as_mut());
    let mut key = FourierLweBootstrapKey::new(small, GLWE, SIZE, base_log, ONE_LEVEL);
    par_convert_standard_lwe_bootstrap_key_to_fourier(&standard, &mut key);

    let table = tables(1);
    bench("single", case, &keyswitch, 1, |input, output| {
        programmable_bootstrap_lwe_ciphertext(
            &input.get(0),
            &mut output.get_mut(0),
            &table.get(0),
            &key,
        );
    });
    let task = (case.columns / rayon::current_num_threads()).min(BATCH);
    if task > 1 {
        let fft = Fft::new(SIZE);
        bench("batched", case, &keyswitch, task, |input, output| {
            let (count, fft) = (input.lwe_ciphertext_count().0, fft.as_view());
            let mut buffers = ComputationBuffers::new();
            let stack = batch_programmable_bootstrap_lwe_ciphertext_mem_optimized_requirement::<u64>(
                GLWE,
                SIZE,
                CiphertextCount(count),
                fft,
            );
            buffers.resize(stack.unaligned_bytes_required());
            batch_programmable_bootstrap_lwe_ciphertext_mem_optimized(
                input,
                output,
                &tables(count),
                &key,
                fft,
                buffers.stack(),
            );
        });
    }
}

fn multi_bit(case: &Case) {
    let (small, base_log, group) = (
        LweDimension(920),
        DecompositionBaseLog(22),
        LweBskGroupingFactor(4),
    );
    let keyswitch = keyswitch_key(3, 5, small);
    if case.operation == "keyswitch" {
        return bench("single", case, &keyswitch, 1, |_, _| {});
    }
    let mut standard =
        LweMultiBitBootstrapKey::new(0, GLWE, SIZE, base_log, ONE_LEVEL, small, group, MODULUS);
    fill_pseudorandom(standard.as_mut());
    let mut key =
        FourierLweMultiBitBootstrapKey::new(small, GLWE, SIZE, base_log, ONE_LEVEL, group);
    par_convert_standard_lwe_multi_bit_bootstrap_key_to_fourier(&standard, &mut key);

    // `shortint` always starts nine worker threads for each ciphertext. Here they use the idle cores.
    let helpers = ThreadCount((rayon::current_num_threads() / case.columns).clamp(1, 9));
    let table = tables(1);
    bench("single", case, &keyswitch, 1, |input, output| {
        multi_bit_programmable_bootstrap_lwe_ciphertext(
            &input.get(0),
            &mut output.get_mut(0),
            &table.get(0),
            &key,
            helpers,
            false,
        );
    });
}

fn main() {
    run_in_pool(|case| match case.subject.as_str() {
        "classic" => classic(case),
        "multibit" => multi_bit(case),
        other => panic!("no parameter set {other}"),
    });
}
