#!/bin/sh
# Train, commit, edit a rule by hand, test, train further on new data, and review the difference.
# Run it in a copy of this folder: it makes a git repository there.
set -ex

python make_data.py
git init --quiet
echo '*.fz diff=fuzzydsl merge=fuzzydsl' >> .gitattributes
git config diff.fuzzydsl.command 'fuzzydsl diff --'
git config merge.fuzzydsl.driver 'fuzzydsl merge %O %A %B -o %A'

fuzzydsl train recipe.fz march.csv -o pump.fz
git add .gitattributes recipe.fz pump.fz
git commit --quiet -m 'Train on March'

# A pump that is both rough and hot is to count as worn out, whatever later data says.
sed -i.bak 's/r4: \(.*\) wear = .*/fixed r4: \1 wear = 100/' pump.fz
git --no-pager diff
fuzzydsl test pump.fz --data holdout.csv
git commit --quiet -am 'Count rough and hot pumps as worn out'

# The model was edited and has not seen April, so `stale` exits with 1.
! fuzzydsl stale pump.fz recipe.fz april.csv
fuzzydsl train pump.fz april.csv -o pump.fz --force

git show HEAD:pump.fz > before.fz
fuzzydsl diff before.fz pump.fz --data holdout.csv
fuzzydsl test pump.fz --data holdout.csv
git commit --quiet -am 'Train further on April'
